bin_PROGRAMS += rdl-doctor
rdl_doctor_CPPFLAGS = $(AM_CPPFLAGS) -DRDL_PLUGIN_FOLDER='"$(libdir)/libfabric"'
# It uses the provider only through libfabric, and takes from the archive just the parsers.
rdl_doctor_LDADD = librdl-provider.a $(FABRIC_LIBS) -ldl
rdl_doctor_SOURCES = \
	prov/doctor/channel.cpp \
	prov/doctor/channel.h \
	prov/doctor/check_hints.cpp \
	prov/doctor/check_host.cpp \
	prov/doctor/check_path.cpp \
	prov/doctor/check_provider.cpp \
	prov/doctor/check_settings.cpp \
	prov/doctor/check_verbs.cpp \
	prov/doctor/checks.h \
	prov/doctor/exchange.cpp \
	prov/doctor/exchange.h \
	prov/doctor/main.cpp \
	prov/doctor/options.cpp \
	prov/doctor/options.h \
	prov/doctor/report.cpp \
	prov/doctor/report.h \
	prov/doctor/request.cpp \
	prov/doctor/request.h
