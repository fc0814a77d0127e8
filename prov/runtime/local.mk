librdl_provider_a_SOURCES += \
	prov/runtime/clock.h \
	prov/runtime/event_fd.h \
	prov/runtime/port.h \
	prov/runtime/runtime.h

librdl_provider_a_SOURCES += \
	prov/runtime/settings.cpp \
	prov/runtime/settings.h \
	prov/runtime/spelling.cpp \
	prov/runtime/spelling.h
