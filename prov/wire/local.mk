librdl_core_a_SOURCES += \
	prov/wire/atomic_kind.h \
	prov/wire/checksum.cpp \
	prov/wire/checksum.h \
	prov/wire/checksum_wide.cpp \
	prov/wire/codec.h \
	prov/wire/handshake.cpp \
	prov/wire/handshake.h \
	prov/wire/header.h \
	prov/wire/record.cpp \
	prov/wire/record.h \
	prov/wire/seal.cpp \
	prov/wire/seal.h \
	prov/wire/target.h

prov/wire/checksum_wide.$(OBJEXT): private AM_CXXFLAGS += $(WIDE_VECTOR_FLAGS)
