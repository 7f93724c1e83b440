package config

// isPlanted is false on Windows, where each user has a temporary folder of their own.
func isPlanted(string) bool { return false }
