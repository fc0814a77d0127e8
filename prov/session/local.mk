librdl_core_a_SOURCES += \
	prov/session/config.h
