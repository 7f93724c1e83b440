package scratch

import "io/fs"

const tempVariable = "TMP"

// isPrivate is true on Windows, where each user has a temporary folder of their own.
func isPrivate(fs.FileInfo) bool { return true }
