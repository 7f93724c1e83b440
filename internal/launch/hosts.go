package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/proc"
)

// InterfacesCommand is the hidden subcommand that calls PrintInterfaces.
const InterfacesCommand = "__interfaces"

// ErrNoInterface means that none of the candidates has an address on every host.
var ErrNoInterface = errors.New("needs a network interface with an address on every node")

// forHosts hides the Slurm step that we may be running in, since both families
// would size the launch by it, and describes the hosts as the whole job.
func (e Env) forHosts(hosts []string, ranks int) Env {
	job := e.Get("SLURM_JOB_ID")
	e = e.without(func(name string) bool { return strings.HasPrefix(name, "SLURM_") && name != "SLURM_CONF" })
	if len(hosts) == 0 {
		return e
	}
	slots := fmt.Sprintf("%d(x%d)", ranksOn(0, len(hosts), ranks), len(hosts))
	return e.With(
		"SLURM_JOB_ID="+job, "SLURM_JOBID="+job,
		"SLURM_NODELIST="+strings.Join(hosts, ","), "SLURM_NNODES="+strconv.Itoa(len(hosts)),
		"SLURM_TASKS_PER_NODE="+slots, "SLURM_JOB_CPUS_PER_NODE="+slots,
		"SLURM_OVERLAP=1", // ctestrun's own steps already hold the CPUs
	)
}

// ranksOn spreads ranks evenly, with the remainder on the first hosts.
func ranksOn(host, hosts, ranks int) int {
	return (ranks + hosts - 1 - host) / hosts
}

func hostSlots(hosts []string, ranks int) string {
	slots := make([]string, len(hosts))
	for i, host := range hosts {
		slots[i] = host + ":" + strconv.Itoa(ranksOn(i, len(hosts), ranks))
	}
	return strings.Join(slots, ",")
}

// addresses maps each interface of a host to its first address.
type addresses map[string]string

// PrintInterfaces writes the interfaces of this machine that are up and have an address.
func PrintInterfaces(w io.Writer) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	found := addresses{}
	for _, candidate := range interfaces {
		all, _ := candidate.Addrs()
		for _, address := range slices.Backward(all) {
			if ip, ok := address.(*net.IPNet); ok && candidate.Flags&net.FlagUp != 0 && !ip.IP.IsLinkLocalUnicast() {
				found[candidate.Name] = ip.IP.String()
			}
		}
	}
	return json.NewEncoder(w).Encode(found)
}

func (m MPI) commonInterface() (string, error) {
	if len(m.Hosts) == 0 {
		return "", nil
	}
	srun, err := proc.LookPath("srun", m.Dir, m.Env)
	if err != nil {
		return "", err
	}
	count := strconv.Itoa(len(m.Hosts))
	output, err := m.Ask(Process{Env: m.Env, Argv: []string{
		srun, "--nodes=" + count, "--ntasks=" + count, "--nodelist=" + strings.Join(m.Hosts, ","), m.Self, InterfacesCommand,
	}})
	var hosts []addresses
	for line := range strings.Lines(output) {
		if host := (addresses{}); json.Unmarshal([]byte(line), &host) == nil {
			hosts = append(hosts, host)
		}
	}
	// srun exits 0 when a node fails, so count the answers.
	if err == nil && len(hosts) != len(m.Hosts) {
		err = fmt.Errorf("%d answered", len(hosts))
	}
	if err != nil {
		return "", fmt.Errorf("asking %s nodes for their network interfaces: %w: %s", count, err, strings.TrimSpace(output))
	}
	return chooseInterface(m.Interfaces, hosts)
}

// chooseInterface returns the first candidate that every host has. Without
// candidates it looks for one on which the hosts' addresses differ, which rules
// out loopback and container bridges, and else leaves the choice to MPI.
func chooseInterface(candidates []string, hosts []addresses) (string, error) {
	for _, name := range candidates {
		if !slices.ContainsFunc(hosts, func(host addresses) bool { return host[name] == "" }) {
			return name, nil
		}
	}
	if len(candidates) > 0 {
		return "", fmt.Errorf("%w (tried %s)", ErrNoInterface, strings.Join(candidates, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(hosts[0])) {
		distinct := map[string]bool{}
		for _, host := range hosts {
			distinct[host[name]] = true
		}
		if len(distinct) == len(hosts) && !distinct[""] {
			return name, nil
		}
	}
	return "", nil
}
