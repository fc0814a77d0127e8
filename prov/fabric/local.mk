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

# Discovery, addresses and settings.
librdl_provider_a_SOURCES += \
	prov/fabric/address_format.cpp \
	prov/fabric/address_format.h \
	prov/fabric/address_segment.cpp \
	prov/fabric/address_segment.h \
	prov/fabric/address_store.cpp \
	prov/fabric/address_store.h \
	prov/fabric/address_table.cpp \
	prov/fabric/address_table.h \
	prov/fabric/av.cpp \
	prov/fabric/av.h \
	prov/fabric/av_calls.cpp \
	prov/fabric/discovery.cpp \
	prov/fabric/discovery.h \
	prov/fabric/hints.cpp \
	prov/fabric/hints.h \
	prov/fabric/host_names.cpp \
	prov/fabric/host_names.h \
	prov/fabric/info.cpp \
	prov/fabric/info.h \
	prov/fabric/info_fields.h \
	prov/fabric/offer.cpp \
	prov/fabric/offer.h \
	prov/fabric/parameters.cpp \
	prov/fabric/parameters.h \
	prov/fabric/selection.cpp \
	prov/fabric/selection.h \
	prov/fabric/statistics.cpp \
	prov/fabric/statistics.h

rdmaincludedir = $(includedir)/rdma
rdmainclude_HEADERS = include/rdma/fi_ext_rdl.h
