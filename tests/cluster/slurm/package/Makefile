# Each of the FILES compiles grows to 64 MiB in a second, and holds that for two more: long enough
# for Slurm's polling to see. g++ is tests/lab/replay-cc, which writes the sum of its curve.
FILES = 8
OUT = out
CURVE = 16384 32768 49152 $(foreach step,1 2 3 4 5 6 7 8 9,65536)
SUM := $(shell echo $$(( $(CURVE:%=%+)0 )))
OBJECTS := $(patsubst %,$(OUT)/%.o,$(shell seq $(FILES)))

check: $(OBJECTS)
	test "$$(cat $^ | grep -cx $(SUM))" = $(FILES)

$(OUT)/%.o: $(OUT)/%.cc
	g++ -c $< -o $@

$(OUT)/%.cc:
	@mkdir -p $(OUT); echo 250 $(CURVE) >$@

.SECONDARY:
