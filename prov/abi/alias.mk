# The same plugin under ofi_rxd's name. It has a folder to itself, so that nobody gets it unasked.
execaliasdir = $(libdir)/libfabric/as-rxd
execalias_PROGRAMS = plugin/as-rxd/librdl-as-rxd-fi.so
plugin_as_rxd_librdl_as_rxd_fi_so_SOURCES = prov/abi/entry.cpp prov/abi/alias_identity.cpp
plugin_as_rxd_librdl_as_rxd_fi_so_LDFLAGS = $(PLUGIN_LINK_FLAGS)
plugin_as_rxd_librdl_as_rxd_fi_so_LDADD = $(PLUGIN_INPUTS)
plugin_as_rxd_librdl_as_rxd_fi_so_DEPENDENCIES = $(PLUGIN_PREREQUISITES)
