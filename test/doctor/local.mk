TESTS += \
	test/doctor/findings+Host.net \
	test/doctor/findings+Host+fabric2.6.net \
	test/doctor/findings+Clean+pair+mtu4000.net \
	test/doctor/findings+Parallel+paths4+rate50mbit.net \
	test/doctor/findings+Lossy+pair+loss5+udp-only.net
EXTRA_DIST += test/doctor/findings
