librdl_provider_a_SOURCES += \
	prov/link/core_device.cpp \
	prov/link/core_device.h \
	prov/link/core_link.h \
	prov/link/ib_address.cpp \
	prov/link/ib_address.h \
	prov/link/descriptor.h \
	prov/link/ip_address.cpp \
	prov/link/ip_address.h \
	prov/link/link.h \
	prov/link/socket_link.h
