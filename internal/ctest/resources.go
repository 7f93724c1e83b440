package ctest

import (
	"encoding/json"
	"strings"
)

// GPUResourceSpec is a resource spec file that offers the GPUs under each type
// whose name has "gpu" in it, or under the only type that the tests use. A GPU
// has room for perGPU of the largest request, which needs holds by type.
func GPUResourceSpec(ids []string, needs map[string]int, perGPU int) string {
	type resource struct {
		ID    string `json:"id"`
		Slots int    `json:"slots"`
	}
	local := map[string][]resource{}
	for kind, slots := range needs {
		for _, id := range ids {
			if len(needs) == 1 || strings.Contains(kind, "gpu") {
				local[kind] = append(local[kind], resource{id, max(1, slots) * perGPU})
			}
		}
	}
	text, _ := json.Marshal(local) // strings and numbers always encode
	return `{"version": {"major": 1, "minor": 0}, "local": [` + string(text) + "]}\n"
}
