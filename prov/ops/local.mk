librdl_core_a_SOURCES += \
	prov/ops/atomic.h \
	prov/ops/completion.h \
	prov/ops/config.h \
	prov/ops/limits.h \
	prov/ops/receive_queue.h \
	prov/ops/region.h \
	prov/ops/request.h \
	prov/ops/terminal.h
