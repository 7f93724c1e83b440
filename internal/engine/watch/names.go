package watch

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// isNoise reports whether a file or folder is, by its name, an editor's or a tool's own.
func isNoise(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") ||
		strings.Contains(name, "___jb_") ||
		hasWord("4913 CMakeFiles __pycache__ node_modules", name) ||
		hasWord(".swp .tmp .bak .orig .rej .kate-swp .crswap .log .pyc .gcda .profraw .intermediate", filepath.Ext(name))
}

// isCode reports whether a compiler might read the file although no target lists it.
func isCode(path string) bool {
	return hasWord(".h .hh .hpp .hxx .h++ .inc .inl .ipp .tpp .tcc .def .cuh .c .cc .cpp .cxx .cu .hip .cppm .ixx .m .mm .f .f90 .s .in",
		strings.ToLower(filepath.Ext(path))) || filepath.Base(path) == "CMakeLists.txt"
}

// isMarker reports whether an entry of this name can show that its folder is made by a tool.
func isMarker(name string) bool {
	return hasWord("CMakeCache.txt CMakeFiles CACHEDIR.TAG pyvenv.cfg conda-meta", name)
}

// isToolsFolder reports whether the entries are those of a build tree, a cache or a Python environment.
func isToolsFolder(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isMarker(e.Name()) }) &&
		!slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "CMakeLists.txt" })
}

func hasWord(words, word string) bool {
	for w := range strings.FieldsSeq(words) {
		if w == word {
			return true
		}
	}
	return false
}
