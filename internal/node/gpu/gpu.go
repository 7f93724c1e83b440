// Package gpu finds the GPUs that a run may use on this machine.
package gpu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
)

// Auto asks for every GPU that is allowed.
const Auto = "auto"

// None is an id that hides every GPU from a process.
const None = "-1"

const (
	cudaVariable  = "CUDA_VISIBLE_DEVICES"
	hipVariable   = "HIP_VISIBLE_DEVICES"
	rocrVariable  = "ROCR_VISIBLE_DEVICES"
	orderVariable = "CUDA_DEVICE_ORDER"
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
	// Numbering is what a process needs in its environment to number the devices as IDs does.
	Numbering []string
	// Count is how many GPUs one test can have.
	Count int
	// Split says that some are MIG instances, of which a process can use one.
	Split bool
}

func newPool(ids, variables []string) Pool {
	return Pool{IDs: ids, Variables: variables, Count: len(ids), Split: slices.ContainsFunc(ids, isInstance)}
}

// wholeMachine is a pool whose numbers are those of the vendor's tool. nvidia-smi
// counts along the bus, but CUDA puts the fastest first unless it is told otherwise.
func wholeMachine(ids []string, variable string) Pool {
	pool := newPool(ids, []string{variable})
	if variable == cudaVariable && os.Getenv(orderVariable) == "" {
		pool.Numbering = []string{orderVariable + "=PCI_BUS_ID"}
	}
	return pool
}

// Env returns the variables that give a test these of the pool's devices, and no others.
func (p Pool) Env(ids []string) []string {
	env := slices.Clone(p.Numbering)
	for _, name := range p.Variables {
		env = append(env, name+"="+strings.Join(ids, ","))
	}
	return env
}

// ForRank returns the environment of one of a node's ranks, in which LOCAL_RANK is the index of its GPU.
// Ranks see each other's GPUs. But of several MIG instances older drivers show each the first, so it gets just its own.
func ForRank(env environ.List, local int) environ.List {
	if ids := visible(env.Get(cudaVariable)); len(ids) > 1 && slices.ContainsFunc(ids, isInstance) {
		return env.With(cudaVariable+"="+ids[local%len(ids)], "LOCAL_RANK=0")
	}
	return env.With("LOCAL_RANK=" + strconv.Itoa(local))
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
		return Pool{Count: pool.Count, Split: pool.Split}, nil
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
		return wholeMachine(ids, installedVariable()), nil
	}
	return newPool(ids, variables), nil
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
		pool = newPool(ids, append(pool.Variables, name))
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
	return IsNumber(id) || strings.HasPrefix(id, "GPU-") || isInstance(id)
}

func isInstance(id string) bool { return strings.HasPrefix(id, "MIG-") }

// IsNumber reports whether an id is a device's number, as opposed to its UUID.
func IsNumber(id string) bool {
	return id == "0" || id != "" && id[0] != '0' && strings.Trim(id, "0123456789") == ""
}

// Numbers returns the ids of the first so many devices.
func Numbers(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}
