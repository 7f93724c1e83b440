package gpu

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheInnermostLimitIsNarrowed(t *testing.T) {
	for _, c := range []struct{ env, ids, variables string }{
		{"", "", ""},
		{"CUDA=3,1", "3 1", "CUDA"},
		{"CUDA=0,2,-1,1", "0 2", "CUDA"},
		{"CUDA=NoDevFiles", "", "CUDA"},
		{"CUDA=", "", "CUDA"},
		{"CUDA=GPU-1a,MIG-2b", "GPU-1a MIG-2b", "CUDA"},
		{"ROCR=4,5", "4 5", "ROCR"},
		{"ROCR=4,5 HIP=1", "1", "HIP"},
		{"ROCR=0,1 CUDA=0,1", "0 1", "CUDA"},
		{"HIP=0,1 CUDA=1,2", "1", "HIP CUDA"},
	} {
		t.Run(c.env, func(t *testing.T) {
			const suffix = "_VISIBLE_DEVICES"
			for _, name := range []string{cudaVariable, hipVariable, rocrVariable} {
				t.Setenv(name, "") // for its cleanup
				_ = os.Unsetenv(name)
			}
			for pair := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name+suffix, value)
			}
			pool := allowed()
			ids, variables := strings.Join(pool.IDs, " "), strings.ReplaceAll(strings.Join(pool.Variables, " "), suffix, "")
			if ids != c.ids || variables != c.variables {
				t.Errorf("got %q through %q", ids, variables)
			}
		})
	}
}

const partlySplit = `GPU 0: Large (UUID: GPU-00)
  MIG 3g.20gb     Device  0: (UUID: MIG-0a)
  MIG 3g.20gb     Device  1: (UUID: MIG-0b)
GPU 1: Large (UUID: GPU-01)
`

func TestASplitGPUCountsAsItsInstances(t *testing.T) {
	if got := parseNvidia(partlySplit); !slices.Equal(got, []string{"MIG-0a", "MIG-0b", "GPU-01"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(partlySplit)
	f.Add("  Device Type:   GPU  \r\n")
	f.Add("0, 1,GPU-a")
	f.Fuzz(func(t *testing.T, text string) {
		for _, id := range slices.Concat(parseNvidia(text), parseROCm(text), visible(text)) {
			if !isID(id) {
				t.Errorf("%q is no id", id)
			}
		}
	})
}
