# make check-fabtests FABTESTS=PREFIX [FABTESTS_OPTIONS='--loss 1 --link core quick']
check-fabtests: all
	$(harness_environment) $(srcdir)/test/fabtests/run '$(FABTESTS)' $(FABTESTS_OPTIONS)
.PHONY: check-fabtests

CLEANFILES += fabtests.log

EXTRA_DIST += \
	test/fabtests/expected-1.17 \
	test/fabtests/expected-2.6 \
	test/fabtests/judge.awk \
	test/fabtests/run \
	test/fabtests/ubertest.conf
