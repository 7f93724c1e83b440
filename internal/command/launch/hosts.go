package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
)

// InterfacesCommand is the hidden subcommand that calls PrintInterfaces.
const InterfacesCommand = "__interfaces"

// DevicesVariable holds the GPUs that a Slurm job has on every node, as a value for --gres.
const DevicesVariable = "_CTESTRUN_GRES"

// ErrNoInterface means that none of the candidates has an address on every host.
var ErrNoInterface = errors.New("needs a network interface with an address on every node")

// forHosts hides the Slurm step that we may be running in, since both families
// would size the launch by it, and describes the hosts as the whole job.
func forHosts(env environ.List, hosts []string, ranks int) environ.List {
	job := env.Get("SLURM_JOB_ID")
	env = env.Without(func(name string) bool { return strings.HasPrefix(name, "SLURM_") && name != "SLURM_CONF" })
	if len(hosts) == 0 {
		return WithoutSrun(env)
	}
	if devices := env.Get(DevicesVariable); devices != "" {
		env = env.With("SLURM_GRES=" + devices) // or the launcher's step asks for the GPUs of the whole job
	}
	slots := fmt.Sprintf("%d(x%d)", ranksOn(0, len(hosts), ranks), len(hosts))
	return env.With(
		"SLURM_JOB_ID="+job, "SLURM_JOBID="+job,
		"SLURM_NODELIST="+strings.Join(hosts, ","), "SLURM_NNODES="+strconv.Itoa(len(hosts)),
		"SLURM_TASKS_PER_NODE="+slots, "SLURM_JOB_CPUS_PER_NODE="+slots,
		"SLURM_OVERLAP=1", // ctestrun's own steps already hold the CPUs
	)
}

// ranksOn spreads ranks evenly, with the remainder on the first hosts.
func ranksOn(place, hosts, ranks int) int {
	return (ranks + hosts - 1 - place) / hosts
}

func hostSlots(hosts []string, ranks int) string {
	slots := make([]string, len(hosts))
	for i, name := range hosts {
		slots[i] = name + ":" + strconv.Itoa(ranksOn(i, len(hosts), ranks))
	}
	return strings.Join(slots, ",")
}

// host is a node's answer to the survey.
type host struct {
	Name      string            `json:"name"`
	Place     int               `json:"place"`     // in Slurm's order of the nodes
	Addresses map[string]string `json:"addresses"` // the first of each interface
}

// PrintInterfaces writes the interfaces of this machine that are up and have an address.
func PrintInterfaces(w io.Writer) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	found := host{Name: os.Getenv("SLURMD_NODENAME"), Addresses: map[string]string{}}
	found.Place, _ = strconv.Atoi(os.Getenv("SLURM_NODEID"))
	for _, candidate := range interfaces {
		all, _ := candidate.Addrs()
		for _, address := range slices.Backward(all) {
			if ip, ok := address.(*net.IPNet); ok && candidate.Flags&net.FlagUp != 0 && !ip.IP.IsLinkLocalUnicast() {
				found.Addresses[candidate.Name] = ip.IP.String()
			}
		}
	}
	return json.NewEncoder(w).Encode(found)
}

// survey asks the hosts about themselves. It returns them in Slurm's order, in
// which srun starts a launcher's daemons whatever order the launcher asked for.
func (m MPI) survey() ([]host, error) {
	srun, err := proc.LookPath("srun", m.Dir, m.Env)
	if err != nil {
		return nil, err
	}
	count := strconv.Itoa(len(m.Hosts))
	output, err := m.Ask(Process{Env: m.Env, Argv: []string{
		srun, "--nodes=" + count, "--ntasks=" + count, "--nodelist=" + strings.Join(m.Hosts, ","), m.Self, InterfacesCommand,
	}})
	var hosts []host
	for line := range strings.Lines(output) {
		if answer := (host{}); json.Unmarshal([]byte(line), &answer) == nil && answer.Name != "" {
			hosts = append(hosts, answer)
		}
	}
	// srun exits 0 when a node fails, so count the answers.
	if err == nil && len(hosts) != len(m.Hosts) {
		err = fmt.Errorf("%d answered", len(hosts))
	}
	if err != nil {
		return nil, fmt.Errorf("asking %s nodes for their network interfaces: %w: %s", count, err, strings.TrimSpace(output))
	}
	slices.SortFunc(hosts, func(a, b host) int { return a.Place - b.Place })
	return hosts, nil
}

// spread readies the program for its hosts, and returns the interface between them, if one was chosen.
func (m *MPI) spread() (string, error) {
	m.Env = forHosts(m.Env, m.Hosts, m.Ranks)
	if len(m.Hosts) == 0 {
		return "", nil
	}
	hosts, err := m.survey()
	if err != nil {
		return "", err
	}
	m.Hosts = nil
	for _, h := range hosts {
		m.Hosts = append(m.Hosts, h.Name)
	}
	m.Env = forHosts(m.Env, m.Hosts, m.Ranks)
	network, err := chooseInterface(m.Interfaces, hosts)
	if network != "" {
		m.Env = m.Env.WithDefaults("NCCL_SOCKET_IFNAME="+network, "GLOO_SOCKET_IFNAME="+network)
	}
	return network, err
}

// chooseInterface returns the first candidate that every host has. Without
// candidates it looks for one on which the hosts' addresses differ, which rules
// out loopback and container bridges, and else leaves the choice to MPI.
func chooseInterface(candidates []string, hosts []host) (string, error) {
	for _, name := range candidates {
		if !slices.ContainsFunc(hosts, func(h host) bool { return h.Addresses[name] == "" }) {
			return name, nil
		}
	}
	if len(candidates) > 0 {
		return "", fmt.Errorf("%w (tried %s)", ErrNoInterface, strings.Join(candidates, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(hosts[0].Addresses)) {
		distinct := map[string]bool{}
		for _, h := range hosts {
			distinct[h.Addresses[name]] = true
		}
		if len(distinct) == len(hosts) && !distinct[""] {
			return name, nil
		}
	}
	return "", nil
}
