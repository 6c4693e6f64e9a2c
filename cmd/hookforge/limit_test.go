package main

import (
	"strconv"
	"strings"
	"testing"
)

func TestChildrenGetTheRaisedDescriptorLimit(t *testing.T) {
	r := against(t, rightKey, "promises", "command: [sh, -c, 'ulimit -Sn >> limits; exec sleep 100']\ndelivery: {payload_path: data}\npromises")
	r.write("trial.yaml", fewEvents+"chaos: [{at: 0s, run: &tell [sh, -c, 'ulimit -Sn >> limits'], undo: *tell}]")
	r.underLimit("-Sn 256").start().finish()
	limits := strings.Fields(r.read("limits"))
	if len(limits) != 3 {
		t.Fatalf("the sender, a command and its undo wrote %q\n%s", limits, &r.output)
	}
	for _, text := range limits {
		if limit, _ := strconv.Atoi(text); limit <= 256 {
			t.Errorf("a child's limit is %s", text)
		}
	}
}
