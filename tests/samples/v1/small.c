hold 20
work 300
