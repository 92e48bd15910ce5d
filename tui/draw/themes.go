package draw

import themes "github.com/alecthomas/chroma/v2/styles"

// Glamour imports chroma's themes, which all load when the program starts. muster uses the terminal's own colours and
// none of the themes, so every process frees them.
func init() { clear(themes.Registry) }
