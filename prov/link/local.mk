librdl_provider_a_SOURCES += \
	prov/link/descriptor.h \
	prov/link/ip_address.cpp \
	prov/link/ip_address.h \
	prov/link/link.h \
	prov/link/socket_link.h
