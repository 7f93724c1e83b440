package config

import "io/fs"

// isPlanted is false on Windows, where each user has a temporary folder of their own.
func isPlanted(string, fs.FileInfo) bool { return false }
