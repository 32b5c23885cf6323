"""Files, record files, protocol buffers and the ops that parse them."""
