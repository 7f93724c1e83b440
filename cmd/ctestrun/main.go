// Command ctestrun runs a CMake project's tests through ctest.
package main

import (
	"os"

	"ctestrun/internal/cli"
)

// version is stamped in by the linker.
var version = "dev"

func main() {
	os.Exit(cli.Main(version, os.Args[1:]))
}
