package workspace

import "os"

// cloneFile does nothing on Linux, and returns false. The caller's io.Copy then uses copy_file_range, which shares the
// file's blocks (a reflink) if the file system can.
func cloneFile(*os.File, *os.Root, string) bool { return false }
