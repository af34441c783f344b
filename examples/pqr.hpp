// Reads the atoms of a PQR file: a PDB file whose ATOM and HETATM lines end with x, y, z, charge
// and radius.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace pqr {

struct atom {
  std::array<double, 3> position;  // in Å
  double charge;                   // in e
  long line;
  long fields;  // on its line
};

inline constexpr std::size_t longest_line = 1000;

/// Fields are parted by blanks, or by nothing where a negative number fills its columns. A line
/// whose first word ends in a comma or a semicolon is parted by that too.
inline std::vector<std::string> fields_of(std::string line) {
  for (const std::string blank :
       {"\xef\xbb\xbf", "\xc2\xa0"}) {  // a byte order mark; a no-break space
    for (std::size_t at = 0; (at = line.find(blank)) != std::string::npos;)
      line.replace(at, blank.size(), " ");
  }
  std::erase(line, '"');
  line.erase(0, line.find_first_not_of(' '));
  const std::size_t after_record = line.find_first_of(" \t,;");
  if (after_record != std::string::npos) std::ranges::replace(line, char{line[after_record]}, ' ');
  std::vector<std::string> fields(1);
  char previous = ' ';
  for (const char letter : line) {
    const bool parts = std::isspace(static_cast<unsigned char>(letter)) != 0;
    const bool runs_on = letter == '-' && std::isdigit(static_cast<unsigned char>(previous)) != 0;
    if ((parts || runs_on) && !fields.back().empty()) fields.emplace_back();
    if (!parts) fields.back() += letter;
    previous = letter;
  }
  if (fields.back().empty()) fields.pop_back();
  return fields;
}

inline double number_in(const std::string& field, const std::string& name) {
  char* end = nullptr;
  const double value = std::strtod(field.c_str(), &end);
  if (*end != '\0') throw std::runtime_error(name + " is '" + field + "', which is not a number");
  if (!(std::abs(value) < 1e9)) {
    throw std::runtime_error(name + " is '" + field + "', but must be finite and below 1e9");
  }
  return value;
}

inline bool is_residue_number(const std::string& field) {
  static const std::regex with_chain_and_insertion_code("[A-Za-z0-9]{0,5}-?[0-9]+[A-Za-z]?");
  return std::regex_match(field, with_chain_and_insertion_code);
}

/// The numbers are found from the end, since the chain before them is optional. With a field
/// missing, the residue's number would pass for x, so a whole x needs the line's `usual_count`.
inline atom atom_in(std::vector<std::string> fields, long line, long usual_count) {
  static const std::regex element("[A-Za-z]{1,2}");
  if (std::regex_match(fields.back(), element)) fields.pop_back();
  const auto count = std::ssize(fields);
  if (count < 8 || count > 12) {
    throw std::runtime_error(
        "an atom needs 10 or 11 fields, ending with x, y, z, charge and radius, but this has " +
        std::to_string(count));
  }
  const auto last = fields.end() - 5;
  const atom found{{number_in(last[0], "x"), number_in(last[1], "y"), number_in(last[2], "z")},
                   number_in(last[3], "the charge"),
                   line,
                   count};
  number_in(last[4], "the radius");
  if (!is_residue_number(last[-1])) {
    throw std::runtime_error(
        "expected a residue's number and then x, y, z, charge and radius, but '" + last[-1] +
        "' stands before the last five fields");
  }
  if (last[0].find('.') == std::string::npos && count < usual_count) {
    throw std::runtime_error("x is '" + last[0] + "', with no decimal point: is a field missing?");
  }
  return found;
}

/// PDB files hold an occupancy and a temperature factor, to two decimals, in columns 55 to 66.
inline bool is_pdb_line(const std::string& line) {
  static const std::regex columns(R"(  [01]\.\d\d[ \d]{2}\d\.\d\d( {5}.*)?\s*)");
  return line.size() >= 66 && std::regex_match(line.substr(54), columns);
}

/// The first field in capitals, less a serial number that is long enough to touch it.
inline std::string record_of(const std::vector<std::string>& fields) {
  std::string record = fields.empty() ? "" : fields[0];
  std::ranges::transform(record, record.begin(), [](unsigned char c) { return std::toupper(c); });
  return record.erase(record.find_last_not_of("0123456789") + 1);
}

/// Such a line is not skipped as a title would be: the energy would be wrong without it.
inline bool looks_like_an_atom(const std::vector<std::string>& fields) {
  if (fields.size() < 8 || record_of(fields) == "REMARK") return false;
  return 4 <= std::count_if(fields.end() - 5, fields.end(), [](const std::string& field) {
           return field.find_first_not_of("-0123456789.") == std::string::npos &&
                  field.find('.') != std::string::npos;
         });
}

inline std::vector<std::string> lines_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string text; std::getline(file, text);) {
    if (text.find('\0') != std::string::npos) {
      throw std::runtime_error(path + ": this is not plain text; unpack it, or save it as UTF-8");
    }
    std::istringstream parts(text.empty() ? " " : text);
    for (std::string line; std::getline(parts, line, '\r');) lines.push_back(line);
  }
  if (!file.eof()) throw std::runtime_error(path + ": " + std::strerror(errno));
  return lines;
}

/// Throws an error that starts with the path, and the line where there is one.
inline std::vector<atom> read(const std::string& path) {
  std::vector<atom> atoms;
  bool all_pdb = true;
  long number = 0;
  for (const std::string& line : lines_of(path)) {
    ++number;
    try {
      const std::vector<std::string> fields = fields_of(line);
      const std::string record = record_of(fields);
      if (record == "MODEL" && !atoms.empty()) {
        throw std::runtime_error("a second model starts here; give one model a file");
      }
      if (record != "ATOM" && record != "HETATM") {
        if (!looks_like_an_atom(fields)) continue;
        throw std::runtime_error("this looks like an atom, but starts with '" + fields[0] +
                                 "', not ATOM or HETATM");
      }
      if (line.size() > longest_line)
        throw std::runtime_error("the line is over 1000 characters long");
      all_pdb = all_pdb && is_pdb_line(line);
      atoms.push_back(atom_in(fields, number, atoms.empty() ? 0 : atoms.back().fields));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(path + ":" + std::to_string(number) + ": " + error.what());
    }
  }
  if (atoms.empty()) throw std::runtime_error(path + ": there is no ATOM or HETATM line");
  if (all_pdb) {
    throw std::runtime_error(
        path +
        ": this is a PDB file, with occupancies where charges belong; convert it with pdb2pqr");
  }
  return atoms;
}

}  // namespace pqr
