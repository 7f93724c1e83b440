// Package gpu finds the GPUs that a run may use on this machine.
package gpu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ctestrun/internal/fault"
)

// Auto asks for every GPU that is allowed.
const Auto = "auto"

const (
	cudaVariable = "CUDA_VISIBLE_DEVICES"
	hipVariable  = "HIP_VISIBLE_DEVICES"
	rocrVariable = "ROCR_VISIBLE_DEVICES"
)

// Request is what a run wants to know about a machine's GPUs.
type Request struct {
	// Share is Auto, ids with commas between them, or empty to share out none.
	Share string
	// Count asks how many there are even so.
	Count bool
}

// Pool is a machine's answer.
type Pool struct {
	// IDs are to be shared out. A process gets some through each of Variables.
	IDs, Variables []string
	// Count is how many GPUs one test can have.
	Count int
}

// Find answers a request. It asks the vendors' tools only what the environment does not say.
func Find(ctx context.Context, request Request) (Pool, error) {
	switch {
	case request.Share == Auto:
		return all(ctx)
	case request.Share != "":
		return listed(request.Share)
	case request.Count:
		pool, _ := all(ctx) // a test that finds too few says so itself
		return Pool{Count: pool.Count}, nil
	}
	return Pool{}, nil
}

func all(ctx context.Context) (Pool, error) {
	pool := allowed()
	if pool.Variables == nil {
		return detect(ctx)
	}
	if pool.Count == 0 {
		return Pool{}, fault.Broken(errors.New("--gpus auto found no GPU: "+pool.limit()), "")
	}
	return pool, nil
}

func listed(list string) (Pool, error) {
	if err := Check(list, true); err != nil {
		return Pool{}, err
	}
	ids, variables := strings.Split(list, ","), allowed().Variables
	if variables == nil {
		variables = []string{installedVariable()}
	}
	return Pool{IDs: ids, Variables: variables, Count: len(ids)}, nil
}

// Check finds the mistakes in a Request's Share. If that is meant for here, one is a GPU that is not allowed.
func Check(share string, here bool) error {
	if share == "" || share == Auto {
		return nil
	}
	ids, within := strings.Split(share, ","), allowed()
	for i, id := range ids {
		switch {
		case !isID(id):
			return fault.Usage(fmt.Errorf("--gpus: %q is not a GPU's number or UUID", id), "give auto, or a list such as 0,1")
		case slices.Contains(ids[:i], id):
			return fault.Usage(fmt.Errorf("--gpus names GPU %s twice", id), "--tests-per-gpu lets tests share a GPU")
		case here && within.Variables != nil && !slices.Contains(within.IDs, id):
			return fault.Usage(fmt.Errorf("--gpus names GPU %s, but %s", id, within.limit()), "--gpus auto takes those that are allowed")
		}
	}
	return nil
}

// allowed is what the caller or Slurm left visible. It has no Variables if they set no limit.
//
// On ROCm the limits stack: HIP's variable, for which CUDA's stands in, counts
// within the devices that ROCR's leaves. So only the innermost level is narrowed.
func allowed() (pool Pool) {
	for _, name := range []string{hipVariable, cudaVariable, rocrVariable} {
		value, set := os.LookupEnv(name)
		if !set || name == rocrVariable && pool.Variables != nil {
			continue
		}
		ids := visible(value)
		if pool.Variables != nil {
			ids = slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(pool.IDs, id) })
		}
		pool = Pool{IDs: ids, Variables: append(pool.Variables, name), Count: len(ids)}
	}
	return pool
}

func (p Pool) limit() string {
	ids := "none"
	if len(p.IDs) > 0 {
		ids = "only " + strings.Join(p.IDs, ",")
	}
	return strings.Join(p.Variables, " with ") + " allows " + ids
}

// visible reads a list as the runtimes do: up to the first entry that names no device, such as -1.
func visible(list string) (ids []string) {
	for id := range strings.SplitSeq(list, ",") {
		id = strings.TrimSpace(id)
		if !isID(id) || slices.Contains(ids, id) {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

func isID(id string) bool {
	return IsNumber(id) || strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-")
}

// IsNumber reports whether an id is a device's number, as opposed to its UUID.
func IsNumber(id string) bool {
	return id == "0" || id != "" && id[0] != '0' && strings.Trim(id, "0123456789") == ""
}

// Numbers returns the ids of the first so many devices.
func Numbers(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	return ids
}
