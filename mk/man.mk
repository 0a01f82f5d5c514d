# `make man` writes man/ from the program's own tables and from docs/.

MAN_FOLDER ?= man
format_page = scripts/man-page $(1) '$(2)' docs/$(3).md > $(MAN_FOLDER)/$(1).5

.PHONY: man
man: $(BUILD)/kbench-tui
	$(BUILD)/kbench-tui manual > $(MAN_FOLDER)/kbench-tui.1
	$(call format_page,kbench-config,options and config.ini,configuration)
	$(call format_page,kbench-json,what the commands print for programs,json)
	$(call format_page,kbench-task,what a kernel has to compute,tasks)
	$(call format_page,kbench-kernel,the source file of a candidate,kernels)
