# An ordinary build, which knows nothing of buildguard.
.PHONY: all
all: one.o two.o three.o four.o five.o six.o

%.o: unit.cpp
	g++ -g -DNAME=$* -c unit.cpp -o $@
