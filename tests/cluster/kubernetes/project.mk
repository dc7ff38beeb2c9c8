# The pods' build. Variables of the container choose its parts.
CURVE ?= fast
OUT ?= .
COUNT ?= 8
TARGETS ?= $(foreach number,$(wordlist 1,$(COUNT),1 2 3 4 5 6 7 8),$(CURVE)$(number).o)

all: $(addprefix $(OUT)/,$(TARGETS))
	@echo built $(words $^): $$(cat $^ | sort -u)

$(OUT)/heap.o:
	g++ -c fast1.c -o $@

$(OUT)/%.o: %.c
	gcc -c $< -o $@
