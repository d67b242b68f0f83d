"""Text that must stay text."""

ODD_ID = "=1+1/\"a'`$&#? 🫖"
SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
