# Each man/NAME.SECTION.md becomes a man page. Its first-level headings are the page's sections.
man_sources = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/man/*.[17].md))
man_pages = $(man_sources:.md=)

# The tarball ships the pages, so only a git checkout needs lowdown.
if HAVE_LOWDOWN
available_man_pages = $(man_pages)
else
available_man_pages = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/man/*.[17]))
endif
man1_MANS = $(filter %.1,$(available_man_pages))
man7_MANS = $(filter %.7,$(available_man_pages))

man/%: man/%.md
if HAVE_LOWDOWN
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(srcdir)/man/to-roff $(LOWDOWN) $< $(basename $*) \
		$(subst .,,$(suffix $*)) '$(PACKAGE_STRING)' >$@.new && mv $@.new $@
else
	@test -f $@ || test -f $(srcdir)/$@ || { echo '$@ needs lowdown (Debian: lowdown)' >&2; exit 1; }
endif

EXTRA_DIST += man/to-roff $(man_sources) $(man_pages) \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/man/*.svg))
MAINTAINERCLEANFILES = $(man_pages)
