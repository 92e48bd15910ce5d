package workspace

import "os"

// cloneFile does nothing on Linux. There io.Copy uses copy_file_range, which makes a reflink where it can.
func cloneFile(*os.File, *os.Root, string) bool { return false }
