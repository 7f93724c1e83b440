package slurm

import (
	"context"
	"regexp"
	"strconv"
	"strings"
)

// devices is what a job holds on one node, of the generic resources that are device files.
type devices struct {
	gpus   int
	others []string // such as nic:1
}

// stepOptions ask for all of them. Left alone, a step of one task repeats the job's own
// request, which is too much after --gpus and too little after --gpus-per-task.
// Slurm refuses a --gres that another node of the job could not meet, but not a --gpus.
func (d devices) stepOptions() []string {
	if d.gpus == 0 {
		return nil
	}
	options := []string{"--gpus=" + strconv.Itoa(d.gpus)}
	if len(d.others) > 0 {
		options = append(options, "--gres="+strings.Join(d.others, ","))
	}
	return options
}

// commonDevices is what every node has, as a value for --gres. It is empty without GPUs.
func (j *Job) commonDevices() string {
	least := j.devices[j.Nodes[0]]
	for _, d := range j.devices {
		least.gpus = min(least.gpus, d.gpus)
	}
	if least.gpus == 0 {
		return ""
	}
	return strings.Join(append([]string{"gpu:" + strconv.Itoa(least.gpus)}, least.others...), ",")
}

func (j *Job) findDevices(ctx context.Context) error {
	details, err := j.ask(ctx, "scontrol", "--details", "show", "job", j.ID)
	if err != nil {
		return err
	}
	j.devices = map[string]devices{}
	for nodes, held := range parseDevices(details, j.ID) {
		names, err := j.hostnames(ctx, nodes)
		if err != nil {
			return err
		}
		for _, name := range names {
			j.devices[name] = held
		}
	}
	return nil
}

// parseDevices reads lines such as "Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=gpu:a100:2(IDX:0-1),nic:1(IDX:0)".
// The details of an array's last job hold its siblings too.
func parseDevices(details, id string) map[string]devices {
	allotment := regexp.MustCompile(`^\s+Nodes=(\S+) .* GRES=(\S+)`)
	resource := regexp.MustCompile(`(\w+)(?::[^:,()]+)?:(\d+)\(IDX:`)
	byNodes, ours := map[string]devices{}, false
	for line := range strings.Lines(details) {
		if strings.HasPrefix(line, "JobId=") {
			ours = strings.HasPrefix(line, "JobId="+id+" ")
		}
		match := allotment.FindStringSubmatch(line)
		if match == nil || !ours {
			continue
		}
		var held devices
		for _, r := range resource.FindAllStringSubmatch(match[2], -1) {
			if count, _ := strconv.Atoi(r[2]); r[1] == "gpu" {
				held.gpus += count
			} else {
				held.others = append(held.others, r[1]+":"+r[2])
			}
		}
		byNodes[match[1]] = held
	}
	return byNodes
}
