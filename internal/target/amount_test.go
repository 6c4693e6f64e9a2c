package target

import (
	"strings"
	"testing"
)

func TestNeedsThatSayHowMuch(t *testing.T) {
	const hurry = "\nhurry: [{run: ['true']}]"
	for _, c := range []struct {
		promises   string
		met, unmet []Need
	}{
		{"{}", []Need{"attempts >= 9", "retrying >= 1h", "retrying <= 1s", "parallel"}, []Need{"timeout >= 1s", "permanent 404", "order", "jitter"}},
		{"{max_attempts: unlimited, backoff: [1s], order: endpoint}", []Need{"attempts >= 9", "retrying >= 1h", "order"}, []Need{"max_attempts", "parallel"}},
		{"{max_attempts: 3, backoff: [1s, 2s], timeout: 5s, permanent: [4xx, '!429']}",
			[]Need{"attempts >= 3", "retrying >= 3s", "retrying<=3s", "timeout >= 5s", "permanent 404"},
			[]Need{"attempts >= 4", "retrying >= 4s", "retrying <= 2s", "timeout >= 6s", "permanent 429"}},
		{"{max_attempts: 8, backoff: [1m], jitter: true}", []Need{"retrying >= 7m", "jitter"}, []Need{"retrying <= 45s"}},
		{"{max_attempts: 8, backoff: [1m], jitter: true, retry_after: true, retry_within: 5s}" + hurry,
			[]Need{"retrying <= 7s"}, []Need{"retrying >= 8s", "jitter", "retry_after"}},
	} {
		profile, err := Parse("p.yaml", []byte("publish: {request: POST http://127.0.0.1:1/$url}\npromises: "+c.promises))
		if err != nil {
			t.Fatal(err)
		}
		plan, err := profile.Resolve(DefaultSettings())
		if err != nil {
			t.Fatal(err)
		}
		if reason := plan.Lacks(c.met); reason != "" {
			t.Errorf("%s: %s", c.promises, reason)
		}
		for _, need := range c.unmet {
			if plan.Lacks([]Need{need}) == "" {
				t.Errorf("%s meets %s", c.promises, need)
			}
		}
	}
}

func TestANeedThatNothingCouldMeetIsRefused(t *testing.T) {
	for text, want := range map[string]string{"attempts >= many": "not a whole number", "timeout >= soon": "soon", "attempts > 4": "attempts >= 4", "jiter": "jitter"} {
		if err := new(Need).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
