hold 10
work 100
hold 40
work 300
