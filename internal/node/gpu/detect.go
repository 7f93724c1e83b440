package gpu

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/result/fault"
)

// toolPatience allows for a driver that has to start up, but not for one that hangs.
const toolPatience = time.Minute

// vendor is a tool that lists devices, and the variable that picks among them.
type vendor struct {
	argv     []string
	parse    func(output string) (ids []string)
	variable string
}

func vendors() []vendor {
	return []vendor{
		{[]string{"nvidia-smi", "-L"}, parseNvidia, cudaVariable},
		{[]string{"rocminfo"}, parseROCm, rocrVariable},
	}
}

func detect(ctx context.Context) (Pool, error) {
	var reasons []string
	for _, v := range vendors() {
		ids, err := v.devices(ctx)
		if err == nil {
			return wholeMachine(ids, v.variable), nil
		}
		if ctx.Err() != nil {
			return Pool{}, context.Cause(ctx)
		}
		reasons = append(reasons, v.argv[0]+" "+err.Error())
	}
	return Pool{}, fault.Broken(errors.New("--gpus auto found no GPU: "+strings.Join(reasons, "; ")), "name the devices, as in --gpus 0,1, or leave --gpus out")
}

func (v vendor) devices(ctx context.Context) ([]string, error) {
	ctx, release := context.WithTimeout(ctx, toolPatience)
	defer release()
	tool := exec.CommandContext(ctx, v.argv[0], v.argv[1:]...)
	tool.WaitDelay = time.Second
	output, err := tool.CombinedOutput()
	ids := v.parse(string(output))
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("is not on the PATH")
	case err != nil:
		said, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return nil, fmt.Errorf("failed (%w): %s", err, said)
	case len(ids) == 0:
		return nil, errors.New("lists none")
	}
	return ids, nil
}

// installedVariable goes by the tool that is installed. HIP obeys CUDA's variable too, which makes that the better guess.
func installedVariable() string {
	for _, v := range vendors() {
		if _, err := exec.LookPath(v.argv[0]); err == nil {
			return v.variable
		}
	}
	return cudaVariable
}

// parseNvidia reads lines such as "GPU 0: NAME (UUID: GPU-…)". A GPU that is
// split into MIG instances is used through those, and they have no numbers.
func parseNvidia(output string) (ids []string) {
	split := false
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		_, uuid, _ := strings.Cut(strings.TrimSuffix(line, ")"), "(UUID: ")
		switch last := len(ids) - 1; {
		case strings.HasPrefix(line, "GPU ") && uuid != "":
			ids = append(ids, "GPU-"+strings.TrimPrefix(uuid, "GPU-")) // Jetson leaves the prefix out
		case strings.HasPrefix(line, "MIG ") && isInstance(uuid):
			if last >= 0 && strings.HasPrefix(ids[last], "GPU-") {
				ids = ids[:last]
			}
			ids = append(ids, uuid)
			split = true
		}
	}
	if split {
		return ids
	}
	return Numbers(len(ids))
}

// parseROCm counts the agents that are GPUs. They are numbered in that order.
func parseROCm(output string) []string {
	count := 0
	for line := range strings.Lines(output) {
		if slices.Equal(strings.Fields(line), []string{"Device", "Type:", "GPU"}) {
			count++
		}
	}
	return Numbers(count)
}
