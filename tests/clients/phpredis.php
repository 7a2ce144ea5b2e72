<?php

// Drives the daemon with phpredis. The arguments are its port and the published script.

$expect = function ($actual, $expected) {
    if ($actual !== $expected) {
        throw new Exception('expected ' . json_encode($expected) . ', but got ' . json_encode($actual));
    }
};

$redis = new Redis();
$redis->pconnect('127.0.0.1', (int) $argv[1], 30, 'checkout', 0, 30);
$expect($redis->auth(['shop', getenv('HOTLEDGER_TOKEN')]), true);
$expect($redis->select(0), true);
$expect($redis->rawCommand('OPEN', 'php'), ['ok', 0, 0]);
$expect($redis->rawCommand('FCALL', 'credit', 1, 'php', 10, 'in'), ['ok', 10, 0]);
$expect($redis->eval($argv[2], ['php', 'deduct', 1, 'a'], 1), ['ok', 9, 0]);
$expect($redis->evalSha($redis->script('load', $argv[2]), ['php', 'deduct', 1, 'b'], 1), ['ok', 8, 0]);

// A transaction fails as a whole, and later replies still match their requests.
$expect($redis->multi(), $redis);
$expect($redis->rawCommand('DEDUCT', 'php', 5, 'c'), false);
try {
    $expect(empty($redis->exec()), true);
} catch (RedisException $error) {
    $expect(str_starts_with($error->getMessage(), 'EXECABORT'), true);
}
$expect($redis->rawCommand('BALANCE', 'php'), ['ok', 8, 0]);
$expect($redis->pipeline()->rawCommand('DEDUCT', 'php', 2, 'c')->ping()->exec(), [['ok', 6, 0], true]);

$sentinel = new RedisSentinel('127.0.0.1', (int) $argv[1]);
$expect($sentinel->getMasterAddrByName('hotledger'), ['127.0.0.1', $argv[1]]);
