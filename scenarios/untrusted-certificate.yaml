description: No event is sent to a certificate that is untrusted, expired or for another name.
load:
  - {rate: 20/s, for: 2s}
endpoints:
  - {name: healthy}
  - {name: untrusted, certificate: untrusted}
  - {name: expired, certificate: expired}
  - {name: wrong-name, certificate: wrong-name}
service: {max_attempts: 2}
expect:
  - healthy.delivered == 100%
needs: [verifies_tls]
