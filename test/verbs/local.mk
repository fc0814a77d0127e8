if HAVE_CMOCKA
check_PROGRAMS += test/verbs/link-test
TESTS += test/verbs/link-test.net test/verbs/link-test+fabric2.6.net
SANITIZER_TESTS += test/verbs/link-test.net
endif

verbs_watch_sources = test/verbs/device_watch.cpp test/verbs/device_watch.h

test_verbs_link_test_SOURCES = test/verbs/link_test.cpp $(verbs_watch_sources)
test_verbs_link_test_LDADD = librdl-provider.a $(FABRIC_LIBS) $(CMOCKA_LIBS)
test_verbs_link_test_LDFLAGS = -rdynamic

EXTRA_DIST += \
	test/verbs/build-guest \
	test/verbs/guest-init \
	test/verbs/guest-run \
	test/verbs/in-guest
