librdl_core_a_SOURCES += \
	prov/wire/atomic_kind.h \
	prov/wire/target.h
