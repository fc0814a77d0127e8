# An entry of TESTS is a program or script, or a variant of one. A variant is named
# PROGRAM.net or PROGRAM+WORD+WORD.net, and runs in a private network. The words:
#
#   lossN dupN reorderN mtuN bridgeN railsN pathsN pair udp-only   the options of in-net
#   rateRATE                in-net's --rate, such as rate50mbit
#   fabric1.22 fabric2.6    that libfabric in place of the system's
#   core                    FI_OFI_RDL_LINK=core
#   shm                     peers on one host use shared memory, which is otherwise off
#   limitN                  N seconds until SIGKILL, in place of 300
#   any other word          an argument of the program
#
# Spell each entry out, since Automake misreads substitutions in TESTS.
# To run one: make check TESTS=test/api/api-test+msg+loss10+fabric2.6.net
TEST_EXTENSIONS = .net
LOG_COMPILER = $(srcdir)/test/harness/run-test
NET_LOG_COMPILER = $(LOG_COMPILER)
harness_environment = RDL_SOURCE_DIR='$(abs_srcdir)' RDL_BUILD_DIR='$(abs_builddir)'
AM_TESTS_ENVIRONMENT = export $(harness_environment); unset FI_PROVIDER_PATH;

# Variants are names, not files.
%.net: ;

# The entries of TESTS that are worth their time under a sanitizer.
SANITIZER_TESTS =
check-sanitized:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(SANITIZER_TESTS)'
.PHONY: check-sanitized

check_PROGRAMS += test/harness/delay-line
test_harness_delay_line_SOURCES = test/harness/delay_line.c
test_harness_delay_line_CFLAGS = $(AM_CFLAGS) -D_GNU_SOURCE

TESTS += test/harness/exports test/harness/faults test/harness/layers

EXTRA_DIST += \
	quickstart \
	test/harness/common.sh \
	test/harness/cut-cables \
	test/harness/exports \
	test/harness/faults \
	test/harness/in-net \
	test/harness/install-packages \
	test/harness/install-runtimes \
	test/harness/layers \
	test/harness/merge-sources \
	test/harness/on-host \
	test/harness/run-test \
	test/harness/topologies.sh \
	test/harness/with-fabric
