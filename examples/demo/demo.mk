# An ordinary build, which knows nothing of buildguard.
.PHONY: all
all: $(patsubst %.cpp,%.o,$(wildcard *.cpp))

%.o: %.cpp
	g++ -g -c $< -o $@
