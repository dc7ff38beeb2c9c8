ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir)/src $(JANSSON_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed
ARFLAGS = cr

# Programs are built into bin/ and lib/buildguard/, as they are installed, so that the build tree
# works without installing. automake refuses programs in pkglibdir, hence the second name.
privatedir = $(pkglibdir)

bin_PROGRAMS =
private_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
noinst_DATA =
dist_man_MANS =
TESTS =
CLEANFILES =
EXTRA_DIST = bootstrap docs examples packages.txt

include src/local.am
include wrapper/local.am
include src/ctl/local.am
include src/confine/local.am
include src/seccomp/local.am
include src/spill/local.am
include tests/local.am
include packaging/local.am
