package redact

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"
)

func TestNames(t *testing.T) {
	for _, name := range strings.Fields("Authorization X-Api-Key apiKey API_KEY_2 PGPASSWORD MYSQL_PWD SMTP_PW HASH_SALT DB_PASS SECRET_KEY_BASE secret_id Cookie sig --token credentials.value") {
		if !IsSecretName(name) {
			t.Errorf("%s is a secret's name", name)
		}
	}
	for _, name := range strings.Fields("PWD author keyboard passes Idempotency-Key routingKey PRIMARY_KEY KEY_FILE TOKEN_TTL AUTH_MODE SSH_AUTH_SOCK --no-password --password-stdin credentials.user signature") {
		if IsSecretName(name) {
			t.Errorf("%s is not a secret's name", name)
		}
	}
}

// In these, S3 begins each secret, and # stands for Hidden.
func TestCopy(t *testing.T) {
	for given, want := range map[string]string{
		`{headers: {Authorization: Bearer S3aa, X-Api-Key: S3bb, Accept: text/json}}`: `{headers: {Authorization: "Bearer #", X-Api-Key: "#", Accept: text/json}}`,
		`{env: {API_KEY: 12345678, PASSWORD: pass, AUTH: false, PORT: 12345678}}`:     `{env: {API_KEY: "#", PASSWORD: "#", AUTH: false, PORT: 12345678}}`,
		`{body: {auth: {type: basic, value: S3aa}, secrets: [S3bb], other: S3aa}}`:    `{body: {auth: {type: basic, value: "#"}, secrets: ["#"], other: "#"}}`,
		`{request: "POST /a?x=1&access_token=S3aa&y=$id"}`:                            `{request: "POST /a?x=1&access_token=#&y=$id"}`,
		`{inline: ['{"token": "S3\"aa", "h": "Bearer S3bb"}']}`:                       `{inline: ['{"token": "#", "h": "Bearer #"}']}`,
		`{dsn: "password=S3aa host=127.0.0.1"}`:                                       `{dsn: "password=# host=127.0.0.1"}`,
		`{a: "postgres://me:p@S3s:s@db:5432/x"}`:                                      `{a: "postgres://me@db:5432/x"}`,
		`{a: "postgres://db:5432/x?user=a@b&password=S3aa"}`:                          `{a: "postgres://db:5432/x?user=a@b"}`,
		`{a: "postgres://db/x?password=p&sslpassword=q&a=b"}`:                         `{a: "postgres://db/x?a=b"}`,
		`{a: "https://S3aaaaaaaaaaaaaaaaaaaaaa@host/x"}`:                              `{a: "https://#@host/x"}`,
		`{key: S3a$$a, token: S3cc-$run}`:                                             `{key: "#", token: "#"}`,

		`[x, --password=S3c c, --token, S3bb, -v, --auth, --quiet]`:                 `[x, "--password=#", --token, "#", -v, --auth, --quiet]`,
		`[docker, exec, db, redis-cli, -a, pw, ls]`:                                 `[docker, exec, db, redis-cli, -a, "#", ls]`,
		`[mysql, -uroot, -pS3aa, -P, "3306"]`:                                       `[mysql, -uroot, "-p#", -P, "3306"]`,
		`[curl, -H, "Authorization: Bearer S3aa", "--header=X-Key: a b"]`:           `[curl, -H, "Authorization: Bearer #", "--header=X-Key: #"]`,
		`[curl, -u, "me:S3aa", -d, "token=S3bb&x=1"]`:                               `[curl, -u, "me:#", -d, "token=#&x=1"]`,
		`[sh, -c, "PGPASSWORD='S3a a' psql; redis-cli -a S3bb ping"]`:               `[sh, -c, "PGPASSWORD=# psql; redis-cli -a # ping"]`,
		`[sh, -c, "curl -H \"X-Key: S3aa\" -d '{\"token\":\"S3bb\"}' x"]`:           `[sh, -c, "curl -H 'X-Key: #' -d '{\"token\":\"#\"}' x"]`,
		`[ssh, db, "psql 'postgres://u:S3aa@h/x' -c \"ALTER PASSWORD 'S3b'\""]`:     `[ssh, db, "psql 'postgres://u@h/x' -c 'ALTER PASSWORD #'"]`,
		`[curl, -sSu, "me:S3aa", "https://S3bbbbbbbb@host"]`:                        `[curl, -sSu, "me:#", "https://#@host"]`,
		`[psql, -c, "alter role a password 'S3aa'", "USER a IDENTIFIED BY 'S3bb'"]`: `[psql, -c, "alter role a password '#'", "USER a IDENTIFIED BY '#'"]`,
		`{dsn: "app:S3aa@tcp(db:3306)/app"}`:                                        `{dsn: "app:#@tcp(db:3306)/app"}`,
		`[sshpass, -p, S3aa, ssh, -p, "2222", db, mkdir, -p, folder]`:               `[sshpass, -p, "#", ssh, -p, "2222", db, mkdir, -p, folder]`,

		// These hold none.
		`[docker, run, --name, mysql, -p, "33060:3306", "mysql:8"]`:                  ``,
		`{a: "postgres://me@db:5432/x", b: "why?", url: "http://h:$port/a@b"}`:       ``,
		`{Authorization: Bearer $token, key: "evt-${id}", db: "pg://u:$PW@h"}`:       ``,
		`{capture: {token: data.token}, KEY: ./tls.key}`:                             ``,
		`[sh, -c, 'ls -a dir; redis-cli -a $$PW; x --token "$$(cat file)"']`:         ``,
		`[docker, run, -u, "1000:1000", -p, "80:80", "auth:latest", kubectl, token]`: ``,
	} {
		if want == "" {
			want = given
		}
		d := Document{YAML: []byte(given), Variables: true, Public: regexp.MustCompile(`^capture\b`)}
		s := empty()
		text, err := s.Copy(d)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, values(t, string(text)), values(t, strings.ReplaceAll(want, "#", Hidden)))
		for _, secret := range regexp.MustCompile(`S3(aa+|bb)\b`).FindAllString(given, -1) {
			equal(t, s.Hide("an echo of "+secret), "an echo of "+Hidden)
		}
	}
}

// values spells a document in one way.
func values(t *testing.T, document string) string {
	t.Helper()
	var v any
	if err := yaml.Unmarshal([]byte(document), &v); err != nil {
		t.Fatalf("%v in %s", err, document)
	}
	text, _ := yaml.Marshal(v)
	return string(text)
}

func TestAnyCommandGivesACopyThatLoads(t *testing.T) {
	pieces := []string{"-a", "-c", "-u", "redis-cli", "--token", "key", "=", ":", " ", "'", `"`, `\`, "://", "@", "?password=", "&", "$", "%2", "Bearer ", "Basic ", "x1y2", "é", "\n"}
	word := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(word).Draw(t, "words")
		given, _ := json.Marshal(words)
		text, err := empty().Copy(Document{YAML: given, Variables: rapid.Bool().Draw(t, "variables")})
		var copied []string
		if err != nil || yaml.Unmarshal(text, &copied) != nil || len(copied) != len(words) {
			t.Fatalf("%v: %s", err, text)
		}
	})
}

func TestValue(t *testing.T) {
	s := New(Document{YAML: []byte(`{run: [redis-cli, -a, "2"]}`)})
	for set, want := range map[string]string{
		"service.store=postgres://me:p@ss@db/x": "postgres://me@db/x",
		"chaos.0.run=[x, --token, abc]":         `[x, --token, "[redacted]"]`,
		"chaos.0.run.2=2":                       Hidden,
		"endpoints.auth.weight=7":               "7",
		"service.replicas=2":                    "2",
		"service.backoff=[1s,2s]":               "[1s,2s]",
	} {
		key, value, _ := strings.Cut(set, "=")
		equal(t, s.Value(key, value), want)
	}
}
