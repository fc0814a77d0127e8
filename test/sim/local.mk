# The simulator runs the protocol core on a virtual clock. test/sim/main.cpp has its arguments.
# make check-sim [SEEDS=N] runs all scenarios, and the storms with seeds 1 to N.
SEEDS = 100000

check_PROGRAMS += test/sim/simulate
TESTS += test/sim/simulate+lifecycle+closing+failure+credit+middlebox+key+scale+migration.net \
	test/sim/simulate+congestion.net test/sim/simulate+spraying.net test/sim/simulate+seeds5000+seed26820+seed40840+seed45816+seed84930+seed90654.net
SANITIZER_TESTS += test/sim/simulate+closing+failure+middlebox+key+migration+seeds200.net

test_sim_simulate_SOURCES = \
	test/sim/books.cpp \
	test/sim/books.h \
	test/sim/check.cpp \
	test/sim/check.h \
	test/sim/closing.cpp \
	test/sim/cluster.h \
	test/sim/congestion.cpp \
	test/sim/credit.cpp \
	test/sim/failure.cpp \
	test/sim/flow.cpp \
	test/sim/flow.h \
	test/sim/heap.cpp \
	test/sim/heap.h \
	test/sim/host.cpp \
	test/sim/host.h \
	test/sim/key.cpp \
	test/sim/lifecycle.cpp \
	test/sim/main.cpp \
	test/sim/middlebox.cpp \
	test/sim/migration.cpp \
	test/sim/network.cpp \
	test/sim/network.h \
	test/sim/node.cpp \
	test/sim/node.h \
	test/sim/parallel_paths.h \
	test/sim/path_troubles.h \
	test/sim/random.h \
	test/sim/regions.h \
	test/sim/reno.cpp \
	test/sim/reno.h \
	test/sim/scale.cpp \
	test/sim/scenario.h \
	test/sim/spraying.cpp \
	test/sim/storm.cpp \
	test/sim/storm.h
test_sim_simulate_LDADD = librdl-provider.a librdl-core.a $(CRYPTO_LIBS)

check-sim: test/sim/simulate
	test/sim/simulate lifecycle closing failure credit middlebox key congestion scale spraying migration \
		seeds$(SEEDS)
.PHONY: check-sim
