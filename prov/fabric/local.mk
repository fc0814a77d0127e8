librdl_provider_a_SOURCES += \
	prov/fabric/domain.h \
	prov/fabric/event_queue.h \
	prov/fabric/fabric.h \
	prov/fabric/guard.cpp \
	prov/fabric/guard.h \
	prov/fabric/libfabric.h \
	prov/fabric/object.cpp \
	prov/fabric/object.h \
	prov/fabric/provider.cpp \
	prov/fabric/provider.h
