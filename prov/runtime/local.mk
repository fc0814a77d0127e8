librdl_provider_a_SOURCES += \
	prov/runtime/clock.h \
	prov/runtime/event_fd.h \
	prov/runtime/helper.cpp \
	prov/runtime/helper.h \
	prov/runtime/orphanage.h \
	prov/runtime/port.cpp \
	prov/runtime/port.h \
	prov/runtime/runtime.cpp \
	prov/runtime/runtime.h \
	prov/runtime/settings.cpp \
	prov/runtime/settings.h \
	prov/runtime/spelling.cpp \
	prov/runtime/spelling.h
