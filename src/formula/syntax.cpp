// A recursive descent through Python's grammar of expressions. Operators become calls.
#include "syntax.hpp"

#include <algorithm>
#include <charconv>

namespace tilefold::detail::engine {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
/// Any character outside ASCII counts as a letter.
bool is_letter(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0;
}

/// Derivatives come as `$ first; second; ...; whole`, in which `$0` stands for the first step. So
/// their text grows only as their graph does. It is no part of the language.
bool is_derivative(std::string_view formula) { return formula.starts_with("$ "); }

class parser {
 public:
  explicit parser(const text& formula) : formula_(formula), all_(formula.characters) {}

  tree whole() && {
    advance();
    if (token_.empty()) fail("it is empty");
    if (is_derivative(all_)) {
      steps();
    } else {
      conditional();
    }
    if (!token_.empty()) unexpected("an operator");
    return std::move(phrases_);
  }

 private:
  using enum phrase::kind;
  using rule = int (parser::*)();

  void steps() {
    advance();
    do {
      steps_.push_back(conditional());
    } while (take(";"));
    add(phrases_[steps_.back()]);
  }
  int earlier_step() {
    const phrase number = phrases_[literal()];
    if (number.is != integer || number.integer >= std::ssize(steps_)) fail("there is no such step");
    return steps_[number.integer];
  }

  int conditional() {
    const int chosen = chain({"or"}, &parser::conjunction);
    const std::size_t place = place_;
    if (!take("if")) return chosen;
    const int condition = chain({"or"}, &parser::conjunction);
    expect("else");
    return add({call, place, "where", {condition, chosen, nested(&parser::conditional)}});
  }
  int conjunction() { return chain({"and"}, &parser::negation); }
  int negation() {
    const std::size_t place = place_;
    return take("not") ? add({call, place, "not", {nested(&parser::negation)}}) : comparison();
  }
  /// `a < b < c` is `a < b and b < c`.
  int comparison() {
    int left = sum();
    int all = -1;
    while (at({"<", "<=", ">", ">=", "==", "!="})) {
      phrase test{call, place_, token_};
      const std::size_t place = place_;
      advance();
      test.parts = {left, sum()};
      left = test.parts[1];
      const int one = add(std::move(test));
      all = all < 0 ? one : add({call, place, "and", {all, one}});
    }
    return all < 0 ? left : all;
  }
  int sum() { return chain({"+", "-"}, &parser::product); }
  int product() { return chain({"*", "/", "//", "%"}, &parser::signed_power); }
  int signed_power() {
    const std::size_t place = place_;
    if (take("-")) return add({call, place, "(negative)", {nested(&parser::signed_power)}});
    if (take("+")) return add({call, place, "(positive)", {nested(&parser::signed_power)}});
    const int base = components();
    const std::size_t power = place_;
    return take("**") ? add({call, power, "**", {base, nested(&parser::signed_power)}}) : base;
  }
  int components() {
    int vector = atom();
    for (std::size_t place = place_; take("["); place = place_) {
      vector = add({component, place, {}, {vector, nested(&parser::conditional)}});
      expect("]");
    }
    return vector;
  }
  int atom() {
    const std::size_t place = place_;
    const std::string_view word = token_;
    if (take("(")) {
      const int inside = nested(&parser::conditional);
      expect(")");
      return inside;
    }
    if (!steps_.empty() && take("$")) return earlier_step();
    if (take("True") || take("False"))
      return add({.is = integer, .place = place, .integer = word == "True"});
    if (!word.empty() && (is_digit(word[0]) || (word[0] == '.' && word.size() > 1)))
      return literal();
    if (word.empty() || !is_letter(word[0]) || at({"and", "or", "not", "if", "else"}))
      unexpected("a value");
    advance();
    if (take("(")) return add({call, place, word, list(")")});
    if (take("[")) return add({subscript, place, word, list("]")});
    return add({name, place, word});
  }

  std::vector<int> list(std::string_view end) {
    std::vector<int> parts;
    while (token_ != end) {
      parts.push_back(nested(&parser::conditional));
      if (!take(",")) break;
    }
    expect(end);
    return parts;
  }
  int chain(std::initializer_list<std::string_view> operators, rule operand) {
    int left = (this->*operand)();
    while (at(operators)) {
      phrase joined{call, place_, token_};
      advance();
      joined.parts = {left, (this->*operand)()};
      left = add(std::move(joined));
    }
    return left;
  }
  int nested(rule inner) {
    if (++depth_ > most_nesting)
      fail("it is nested more than " + std::to_string(most_nesting) + " deep");
    const int found = (this->*inner)();
    --depth_;
    return found;
  }

  int literal() {
    std::string digits;
    for (std::size_t k = 0; k < token_.size(); ++k) {
      const bool groups = token_[k] == '_' && k + 1 < token_.size() && is_digit(token_[k - 1]) &&
                          is_digit(token_[k + 1]);
      if (!groups) digits += token_[k];
    }
    phrase number{std::ranges::all_of(digits, is_digit) ? integer : real, place_};
    const char* const end = digits.data() + digits.size();
    const auto [stop, fault] = number.is == integer
                                   ? std::from_chars(digits.data(), end, number.integer)
                                   : std::from_chars(digits.data(), end, number.real);
    if (stop != end)
      fail(quoted(token_) +
           " is no decimal number. There are no suffixes, and a product needs a *");
    if (fault != std::errc{})
      fail(quoted(token_) + " does not fit " + (number.is == integer ? "int64" : "float64"));
    advance();
    return add(std::move(number));
  }

  void advance() {
    place_ = std::min(all_.find_first_not_of(" \t\r\n", place_ + token_.size()), all_.size());
    const auto at = [&](std::size_t k) {
      return place_ + k < all_.size() ? all_[place_ + k] : '\0';
    };
    const bool is_number = is_digit(at(0)) || (at(0) == '.' && is_digit(at(1)));
    std::size_t length = 1;
    if (is_number || is_letter(at(0))) {
      const auto in_number = [&](std::size_t k) {
        return at(k) == '.' || ((at(k) == '+' || at(k) == '-') && (at(k - 1) | 0x20) == 'e');
      };
      while (is_letter(at(length)) || is_digit(at(length)) || (is_number && in_number(length)))
        ++length;
    } else {
      for (const std::string_view pair : {"**", "//", "<=", ">=", "==", "!="}) {
        if (all_.substr(place_, 2) == pair) length = 2;
      }
    }
    token_ = all_.substr(place_, length);
  }
  bool at(std::initializer_list<std::string_view> tokens) const {
    return std::ranges::find(tokens, token_) != tokens.end();
  }
  bool take(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) unexpected(quoted(token));
  }
  int add(phrase made) {
    phrases_.push_back(std::move(made));
    return static_cast<int>(phrases_.size()) - 1;
  }

  [[noreturn]] void fail(const std::string& cause) const { formula_.fail(place_, cause); }
  [[noreturn]] void unexpected(const std::string& wanted) const {
    constexpr std::pair<std::string_view, const char*> habits[] = {
        {"^", "A power is **"},
        {"&", "Write 'and'"},
        {"|", "Write 'or', or dot(a, b)"},
        {"!", "Write 'not'"},
        {"~", "Write 'not'"},
        {"=", "Equality is =="},
        {"@", "Write dot(a, b)"},
        {":", "There are no slices: a[i] is a whole vector"},
        {".", "Functions have no prefix, and a component is a[i][0]"}};
    std::string cause =
        "expected " + wanted + ", but found " + (token_.empty() ? "the end" : quoted(token_));
    for (const auto& [token, advice] : habits) {
      if (token == token_) cause += std::string(". ") + advice;
    }
    fail(cause);
  }

  const text& formula_;
  std::string_view all_, token_;
  std::size_t place_ = 0;
  int depth_ = 0;
  tree phrases_;
  std::vector<int> steps_;
};

}  // namespace

tree parse(const text& formula) {
  const std::size_t most =
      is_derivative(formula.characters) ? most_derivative_bytes : most_text_bytes;
  if (formula.characters.size() > most) {
    formula.fail(most, "it has " + std::to_string(formula.characters.size()) +
                           " bytes, but the limit is " + std::to_string(most));
  }
  return parser(formula).whole();
}

}  // namespace tilefold::detail::engine
