package slurm

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyThisJobsDevicesAreRead(t *testing.T) {
	const details = `JobId=70 ArrayJobId=7 ArrayTaskId=1 JobName=x
     Nodes=n9 CPU_IDs=0 Mem=0 GRES=gpu:8(IDX:0-7)

JobId=7 ArrayJobId=7 ArrayTaskId=2 JobName=x
   JOB_GRES=gpu:7
     Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:1g.5gb:1(IDX:4),nic:1(IDX:0),bandwidth:lustre(CNT:4096)
     Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)
     Nodes=n4 CPU_IDs=0 Mem=0 GRES=
`
	want := map[string]devices{"n[1-2]": {gpus: 3, others: []string{"nic:1"}}, "n3": {gpus: 1}}
	if diff := cmp.Diff(want, parseDevices(details, "7"), cmp.AllowUnexported(devices{})); diff != "" {
		t.Error(diff)
	}
}
