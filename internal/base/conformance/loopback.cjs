// Loaded into the suite, whose servers would otherwise listen on every
// interface. Naming a host makes listen asynchronous, and the suite reads the
// port at once, so the lookup is made to answer on the spot.
const dns = require("node:dns");
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  const lookup = dns.lookup;
  dns.lookup = (address, _options, done) => done(null, [{ address, family: 4 }]);
  try {
    return listen.call(this, port, "127.0.0.1", rest.find((arg) => typeof arg === "function"));
  } finally {
    dns.lookup = lookup;
  }
};
