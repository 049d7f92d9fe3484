# Every test prints TAP. A folder adds the names of its C and Python tests to these lists.
c_tests = [
]
python_tests = [
]

foreach name : c_tests
  program = executable('test-' + name.underscorify(), name + '.c',
    include_directories: includes, link_with: internals, dependencies: dependencies)
  test(name, program, protocol: 'tap', timeout: 600)
endforeach
