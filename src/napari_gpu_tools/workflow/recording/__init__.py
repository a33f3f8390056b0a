"""Recording a workflow, saving it, and exporting it as a script."""
