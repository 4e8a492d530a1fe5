#pragma once

// minirun's own options: their names, their help, and what each sets.

#include <functional>
#include <memory>

#include "launcher/options/compat_options.hpp"
#include "launcher/options/options.hpp"

namespace CLI {
class App;
}

namespace minimpi::launcher {

// What the options read so far have said.
struct ParserState {
  Options options;
  ProgramOptions program;  // the one being read
  std::string answer;      // to --help or --version
  bool for_all_programs = true;
  bool in_environment = false;  // the options being applied come from minirun's variables
  Hosts named_hosts;            // by -H, among the options being applied
  Hosts file_hosts;             // the same, by --hostfile
  bool launcher_is_from_variable = false;
  std::string app_file;
  std::string default_host_file;
  int default_slots = 1;
};

// "-x" or "--host"
std::string dashed(const std::string& name);

class OptionTable {
 public:
  explicit OptionTable(ParserState& state);
  ~OptionTable();

  // Throws if there is no such option, and names the nearest.
  bool takes_value(const std::string& name) const;
  void apply(const GivenOption& given);

 private:
  using Setter = std::function<void(const std::string&)>;

  static constexpr int kLastPort = 65535;

  void option(const std::string& names, const std::string& value, const std::string& meaning,
              const Setter& set);
  void flag(const std::string& names, const std::string& meaning, const std::function<void()>& set);
  void command_option(const std::string& name, const std::string& meaning,
                      std::vector<std::string>& words);
  void declare_hosts();
  void declare_placement();
  void declare_translations();
  void declare_environment();
  void declare_reports();
  void declare_experiments();
  void refuse_or_warn(const std::string& advice);
  void add_variable(const std::string& text, std::vector<std::string>& variables);
  void set_timeout(std::string_view text, std::string_view origin);

  std::unique_ptr<CLI::App> app_;
  ParserState& state_;
  Options& options_;
  std::string group_;      // of the options being declared
  std::string origin_;     // of the option being applied
  int first_port_ = 1024;  // as in Open MPI
  int port_count_ = kLastPort;
};

}  // namespace minimpi::launcher
